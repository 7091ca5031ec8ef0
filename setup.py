"""A wheel brings the native libraries ready-made, and a file by which PyOpenCL's loader finds them.

The rest of the packaging is in pyproject.toml.
"""

import shutil
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py
from setuptools.dist import Distribution

sys.path.insert(0, str(Path(__file__).parent))

from clpy_runtime._toolchain import generated
from clpy_runtime._toolchain.system import machine


class BuildWithLibraries(build_py):
    def run(self):
        try:
            generated.require_supported_system()
        except ImportError as error:
            sys.exit(str(error))
        if self.editable_mode:
            return
        shutil.rmtree(self.build_lib, ignore_errors=True)  # it may hold files of an earlier build
        super().run()
        folder = f"{self.build_lib}/clpy_runtime/_generated"
        for name in generated.SOURCES:
            library = generated.generate(name, machine.architecture())
            generated.write_atomically(f"{folder}/{generated.file_name(name)}", library)
        boot = f"$ORIGIN/../../clpy_runtime/_generated/{generated.file_name('boot')}\n"
        generated.write_atomically(f"{self.build_lib}/pyopencl/.libs/clpy.icd", boot.encode())


class WheelForAnyPython(bdist_wheel):
    def get_tag(self):
        return "py3", "none", super().get_tag()[2]


class PlatformDistribution(Distribution):
    def has_ext_modules(self):
        return True


setup(
    cmdclass={"build_py": BuildWithLibraries, "bdist_wheel": WheelForAnyPython},
    distclass=PlatformDistribution,
)
