# Stands for a long benchmark.
sleep 60
