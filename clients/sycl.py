"""dpctl and dpnp, which reach us through Intel's SYCL runtime."""

from clients.workshop import Workshop

PACKAGES = ("dpctl==0.22.1", "dpnp==0.20.0")


def job(module, workshop, name):
    """They get an environment of their own, since they bring a loader and 3 GB of libraries."""
    own = Workshop(workshop.folder, workshop.environment, "sycl")
    own.install(*PACKAGES)
    return own.run(name, own.python, "-m", f"clients.jobs.{module}")
