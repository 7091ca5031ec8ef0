import sys

from clpy_runtime._cli import main

sys.exit(main())
