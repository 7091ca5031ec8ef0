"""conda-forge's GROMACS, whose kernels are written for GPUs, against its own code for CPUs."""

import shutil
import subprocess

import numpy as np

PACKAGE = "gromacs=2026.3=nompi_h*"  # This build is the one for OpenCL.
AS_A_GPU = {
    "CLPY_DEVICE_TYPE": "gpu",
    "CLPY_LOCKSTEP": "32",
    "GMX_GPU_DISABLE_COMPATIBILITY_CHECK": "1",
}
INPUTS = {
    "topol.top": """
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
Water
[ molecules ]
""",
    "grompp.mdp": """
nsteps = 10
coulombtype = PME
rcoulomb = 0.9
rvdw = 0.9
nstcalcenergy = 1
nstenergy = 1
""",
}
TERMS = ("LJ-(SR)", "Coulomb-(SR)", "Coul.-recip.", "Kinetic-En.")
TOLERANCE = 1e-4  # The two sides approximate the short-range Coulomb force in different ways.


def job(workshop, name):
    """Simulate a box of water for ten steps, and compare the energies at each."""
    gmx = workshop.conda_environment("gromacs", PACKAGE) / "bin/gmx"
    folder = workshop.folder / "water"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for file, text in INPUTS.items():
        (folder / file).write_text(text)

    def tool(*arguments, answers=""):
        command = [gmx, *arguments]
        subprocess.run(command, cwd=folder, input=answers.encode(), check=True, capture_output=True)

    tool("solvate", "-cs", "spc216", "-box", "2.5", "-o", "conf.gro", "-p", "topol.top")
    tool("grompp")
    energies = {}
    for side in ("cpu", "gpu"):
        files = ("-s", folder / "topol.tpr", "-deffnm", folder / side)
        tasks = ("-nb", side, "-pme", side, "-notunepme", "-ntmpi", "1", "-ntomp", "1")
        passed, summary = workshop.run(name, gmx, "mdrun", *files, *tasks, variables=AS_A_GPU)
        if not passed:
            return False, summary
        tool("energy", "-f", side, "-o", side, answers="\n".join([*TERMS, ""]))
        energies[side] = np.loadtxt(folder / f"{side}.xvg", comments=("#", "@"))[:, 1:]
    if "vendor: clpy-runtime" not in (folder / "gpu.log").read_text():
        return False, "it ran on another platform"
    difference = np.abs(energies["gpu"] / energies["cpu"] - 1).max()
    summary = f"{energies['gpu'].size} energies differ from the CPU's by at most {difference:.1e}"
    return bool(difference < TOLERANCE), summary
