"""Molecular dynamics in OpenMM. The first energy is checked against its platform for the CPU."""

import functools
from pathlib import Path

import openmm
from openmm import app, unit

from benchmarks.real.libraries import Call, close


def water_pme():
    water = app.PDBFile(str(Path(app.__file__).parent / "data/tip3p.pdb"))
    system = app.ForceField("tip3p.xml").createSystem(
        water.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.9 * unit.nanometer
    )

    def set_up(platform):
        integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.002)
        context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))
        context.setPositions(water.positions)
        energy = context.getState(getEnergy=True).getPotentialEnergy()
        return context, energy.value_in_unit(unit.kilojoule_per_mole)

    on_device = functools.cache(lambda: set_up("OpenCL"))  # Its builds belong to the first call.

    def start():
        context, first_energy = on_device()
        context.getIntegrator().step(5)
        context.getState(getPositions=True)
        return first_energy

    return Call(start, lambda: None, lambda energy: close(energy, set_up("CPU")[1]))
