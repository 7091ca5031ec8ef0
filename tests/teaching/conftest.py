import pytest


@pytest.fixture(scope="session")
def execute(tmp_path_factory):
    """Runs a notebook to its end, past any error. All share one Jupyter kernel, to save time."""
    import nbclient  # The other tests here run without the notebook tools.
    from jupyter_client.manager import KernelManager

    folder = tmp_path_factory.mktemp("jupyter")
    manager = KernelManager(transport="ipc", ip=str(folder / "socket"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder))
        patch.delenv("PYTEST_CURRENT_TEST")  # Under pytest, ipykernel handles output differently.
        manager.start_kernel(cwd=folder)

    def execute(notebook):
        client = nbclient.NotebookClient(notebook, manager, allow_errors=True, timeout=120)
        client.kc = manager.client()
        client.kc.start_channels()
        try:
            client.kc.wait_for_ready(timeout=120)
            forget = "%reset -f\nget_ipython().extension_manager.unload_extension('clpy_runtime');"
            client.kc.execute_interactive(forget, timeout=120)
            return client.execute()
        finally:
            client.kc.stop_channels()

    yield execute
    manager.shutdown_kernel(now=True)
