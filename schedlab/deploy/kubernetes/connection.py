"""Finding the API server, and the credentials for it."""

import os
from pathlib import Path

from kubernetes import client, config

from schedlab.errors import SchedlabError


def connect(kubeconfig: str | None) -> client.CoreV1Api:
    """By the named file, else the user's own, else the pod's service account."""
    configuration = client.Configuration()
    configuration.retries = False  # An informer retries by itself, and says that it is behind meanwhile.
    files = _kubeconfig_files(kubeconfig)
    if files is None and not os.environ.get("KUBERNETES_SERVICE_HOST"):
        raise SchedlabError(
            "no cluster is configured. Give --kubeconfig, set KUBECONFIG, or run it in a pod."
        )
    try:
        if files is None:
            config.load_incluster_config(configuration)
        else:
            config.load_kube_config(files, client_configuration=configuration, persist_config=False)
        return client.CoreV1Api(client.ApiClient(configuration))
    except Exception as error:  # The loader doesn't check a file's shape, so a bad one may raise anything.
        reason = " ".join(str(error).split()).rstrip(".")
        source = f"{files} as a kubeconfig" if files else "the pod's service account"
        raise SchedlabError(f"can't use {source}: {reason}.") from None


def _kubeconfig_files(named: str | None) -> str | None:
    files = named if named is not None else os.environ.get("KUBECONFIG") or None
    if files is None:
        usual = Path("~/.kube/config").expanduser()
        return str(usual) if usual.is_file() else None
    # One that was named and is missing must not lead to another cluster.
    if not any(Path(file).expanduser().is_file() for file in files.split(os.pathsep)):
        raise SchedlabError(f"can't read the kubeconfig {files}: no such file.")
    return files
