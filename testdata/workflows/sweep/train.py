"""Fits a line to data/train.csv by gradient descent. It stands in for your training program."""

import argparse
import csv
import json
import pathlib

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--out", type=pathlib.Path, required=True)
args = parser.parse_args()

with open("data/train.csv") as data:
    points = [(float(x), float(y)) for x, y in csv.reader(data)]

slope = offset = 0.0
with open(args.out / "loss.txt", "w") as curve:
    for epoch in range(1, 101):
        errors = [(slope * x + offset - y, x) for x, y in points]
        loss = sum(error**2 for error, _ in errors) / len(points)
        slope -= args.lr * 2 * sum(error * x for error, x in errors) / len(points)
        offset -= args.lr * 2 * sum(error for error, _ in errors) / len(points)
        print(loss, file=curve)
        print(f"\repoch {epoch}/100, loss {loss:.4f}", end="", flush=True)

(args.out / "model.json").write_text(json.dumps({"lr": args.lr, "slope": slope, "offset": offset}))
print()
