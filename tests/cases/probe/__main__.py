"""usage: python3 probe MODULE.CASE"""
import os
import sys

sys.path[0] = os.path.dirname(sys.path[0])
module, name = sys.argv[1].split(".")
getattr(__import__(module), name)()
