# Stands for a long test, which is under way when the picture is taken.
sleep 60
