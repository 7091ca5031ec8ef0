"""A wheel brings the native libraries ready-made, and files by which loaders find them.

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
from clpy_runtime._toolchain.system import libraries, machine, vendors
from clpy_runtime.compiler import ready_library
from clpy_runtime.icd.registration import CONDA_ENTRY, ICD_FILE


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
        generated.write_atomically(
            f"{folder}/{ready_library.file_name()}", ready_library.generate()
        )
        self.register(generated.file_name("boot"))

    def register(self, boot):
        """PyOpenCL's own loader looks in site-packages, and conda's in the environment's folder."""
        entry = f"{vendors.LOADERS_FOLDER}/../../clpy_runtime/_generated/{boot}\n"
        generated.write_atomically(f"{self.build_lib}/pyopencl/.libs/{ICD_FILE}", entry.encode())
        for name, data in vendors.site_files().items():
            generated.write_atomically(f"{self.build_lib}/{name}", data)
        if vendors.CONDA_FOLDER:
            self.register_with_conda(boot)

    def register_with_conda(self, boot):
        scratch = self.get_finalized_command("build").build_temp
        generated.write_atomically(f"{scratch}/{ICD_FILE}", f"{CONDA_ENTRY}\n".encode())
        shutil.copy(
            f"{self.build_lib}/clpy_runtime/_generated/{boot}", f"{scratch}/{vendors.LIBRARY}"
        )
        files = [f"{scratch}/{name}" for name in (ICD_FILE, vendors.LIBRARY)]
        self.distribution.data_files = [(vendors.CONDA_FOLDER, files)]


class WheelForAnyPython(bdist_wheel):
    def get_tag(self):
        python = ("py3", "none") if libraries.SUIT_EVERY_PYTHON else super().get_tag()[:2]
        return *python, machine.wheel_platform()


class PlatformDistribution(Distribution):
    def has_ext_modules(self):
        return True


setup(
    cmdclass={"build_py": BuildWithLibraries, "bdist_wheel": WheelForAnyPython},
    distclass=PlatformDistribution,
    # The default, an import hook, adds a fifth to the start of every program that loads a checkout.
    options={"editable_wheel": {"mode": "compat"}},
)
