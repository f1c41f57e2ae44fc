"""Made-up Kubernetes objects."""

PRODUCT = "nvidia.com/gpu.product"


def at(seconds):
    return f"2025-01-01T00:{seconds // 60:02}:{seconds % 60:02}Z"


def container(cpu=None, memory=None, gpus=None, under="requests", **fields):
    amounts = {"cpu": cpu, "memory": memory, "nvidia.com/gpu": gpus}
    asked = {name: amount for name, amount in amounts.items() if amount is not None}
    return {"name": "main", "image": "example", "resources": {under: asked}} | fields


def pod(name="web", created=0, status=None, metadata=None, **spec):
    about = {"name": name, "namespace": "shop", "creationTimestamp": None if created is None else at(created)}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": about | (metadata or {}),
        "spec": {"containers": [container("500m", "1Gi")]} | spec,
        "status": status or {},
    }


def ran(start, *ends, phase="Succeeded"):
    containers = [{"state": {"terminated": {"exitCode": 0, "finishedAt": at(end)}}} for end in ends]
    return {"phase": phase, "startTime": at(start), "containerStatuses": containers}


def reported(cpu, allocated=None, resize=None, under="containerStatuses"):
    """What the kubelet says that the container `main` has. `resize` is why a new size is pending."""
    report = {"name": "main", "resources": {"requests": {"cpu": cpu}}}
    conditions = [{"type": "PodResizePending", "status": "True", "reason": resize}] if resize else []
    return {under: [report | {"allocatedResources": {"cpu": allocated or cpu}}], "conditions": conditions}


def asking(amounts):
    return [{"name": "main", "resources": {"requests": {"cpu": "1", "memory": "1Gi"} | amounts}}]


def node(name="a", labels=None, allocatable=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": spec,
        "status": {
            "allocatable": {"cpu": "7910m", "memory": "31457280Ki", "pods": "110"} | (allocatable or {})
        },
    }


def listing(*items):
    return {"apiVersion": "v1", "items": list(items), "kind": "List", "metadata": {"resourceVersion": ""}}
