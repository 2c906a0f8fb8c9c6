"""Prints, as CSV, the error on data/test.csv of each model that is named."""

import csv
import json
import sys

with open("data/test.csv") as data:
    points = [(float(x), float(y)) for x, y in csv.reader(data)]

print("lr,mean_squared_error")
for path in sys.argv[1:]:
    with open(path) as file:
        model = json.load(file)
    error = sum((model["slope"] * x + model["offset"] - y) ** 2 for x, y in points) / len(points)
    print(f"{model['lr']},{error:.4f}")
