"""Makes one mistake at each of two lines, through a library as pyopencl's users do."""
import sys

sys.path.insert(0, "site-packages")
import binding


def größe():
    binding.flush()


for _ in range(3):
    binding.flush()
größe()
