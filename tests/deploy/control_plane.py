"""Real etcd, kube-apiserver and kube-scheduler on loopback. No kubelet runs, so bound pods just stay."""

import secrets
from pathlib import Path

import trustme
import urllib3
import yaml

from tests.deploy.programs import Program, answers, eventually, free_ports, write_kubeconfig

EXAMPLES = Path(__file__).parents[2] / "examples" / "kubernetes"
PROGRAMS = ("etcd", "kube-apiserver", "kube-scheduler")
NODES, PODS = "/api/v1/nodes", "/api/v1/namespaces/default/pods"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/schedlab/leases"


class ControlPlane:
    def __init__(self, programs, folder, stack):
        """Starts etcd and the API server, which `stack` stops, and applies the shipped RBAC."""
        self.programs, self.folder, self._stack = programs, folder, stack
        store, peer, self._port = free_ports(3)
        self.url, self._store = f"https://127.0.0.1:{self._port}", f"http://127.0.0.1:{store}"
        self._admin = self._write_credentials()
        stack.enter_context(self._start_etcd(f"http://127.0.0.1:{peer}"))
        self.start_api_server()
        for item in yaml.safe_load_all((EXAMPLES / "rbac.yaml").read_text()):
            self.create(item)

    def _write_credentials(self):
        authority, token = trustme.CA(), secrets.token_hex()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        serving = authority.issue_cert("127.0.0.1")
        serving.cert_chain_pems[0].write_to_path(self.folder / "tls.crt")
        serving.private_key_pem.write_to_path(self.folder / "tls.key")
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        headers = {"Authorization": f"Bearer {token}"}
        return urllib3.PoolManager(ca_certs=str(self.folder / "ca.pem"), headers=headers, maxsize=8)

    def _start_etcd(self, peer):
        return Program(
            self.folder / "etcd.log",
            self.programs / "etcd",
            f"--data-dir={self.folder}/etcd",
            f"--listen-client-urls={self._store}",
            f"--advertise-client-urls={self._store}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )

    def start_api_server(self):
        self.api_server = Program(
            self.folder / "api-server.log",
            self.programs / "kube-apiserver",
            f"--etcd-servers={self._store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",
            f"--tls-cert-file={self.folder}/tls.crt",
            f"--tls-private-key-file={self.folder}/tls.key",
            f"--token-auth-file={self.folder}/tokens.csv",
            "--anonymous-auth=false",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={self.folder}/tls.key",
            f"--service-account-signing-key-file={self.folder}/tls.key",
            "--service-account-issuer=https://127.0.0.1",
            "--service-cluster-ip-range=10.0.0.0/24",
            # These two wait for controllers that don't run here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        )
        self._stack.enter_context(self.api_server)
        for path in ("/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"):
            eventually(lambda path=path: answers(self._admin, self.url + path), self.api_server)

    def start_scheduler(self, config, *flags, name="scheduler", **rate):
        """`config` is a KubeSchedulerConfiguration, to which only the way to the API server is added."""
        connection = {"kubeconfig": str(self.kubeconfig("schedlab-scheduler", name)), **rate}
        path = self.folder / f"{name}.yaml"
        path.write_text(yaml.safe_dump(config | {"clientConnection": connection}))
        options = (f"--config={path}", "--secure-port=0", "--bind-address=127.0.0.1", *flags)
        return Program(self.folder / f"{name}.log", self.programs / "kube-scheduler", *options)

    def kubeconfig(self, account, user=""):
        """One with a token of this service account, and so with its rights alone."""
        path = f"/api/v1/namespaces/kube-system/serviceaccounts/{account}/token"
        token = self.call("POST", path, {"spec": {}})["status"]["token"]
        return write_kubeconfig(
            self.folder / f"{account}{user}.yaml", self.url, token, self.folder / "ca.pem"
        )

    def call(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {**self._admin.headers, "Content-Type": kind}
        response = self._admin.request(method, self.url + path, json=body, headers=headers, timeout=60)
        assert response.status < 300, response.data
        return response.json()

    def create(self, item):
        group, namespace = item["apiVersion"], item["metadata"].get("namespace")
        path = "/api/v1" if group == "v1" else f"/apis/{group}"
        path += f"/namespaces/{namespace}" if namespace else ""
        return self.call("POST", f"{path}/{item['kind'].lower()}s", item)

    def homes(self):
        """Each bound pod's node."""
        bound = self.call("GET", f"{PODS}?fieldSelector=spec.nodeName!=")["items"]
        return {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in bound}

    def delete_pod(self, name):
        self.call("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")

    def empty(self):
        self.call("DELETE", f"{PODS}?gracePeriodSeconds=0")
        self.call("DELETE", NODES)
        self.end_leases()

    def end_leases(self):
        """Spares the 15 s after which the lease of a killed leader runs out."""
        self.call("DELETE", LEASES)
