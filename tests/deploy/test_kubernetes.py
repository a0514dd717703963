"""The manifests before a real kube-apiserver. No pod runs: there is no node."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from command import free_port, serving, wait_until
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

DEPLOY = Path(__file__).parents[2] / "deploy"
STRICT = "--validate=strict", "--warnings-as-errors"
WORKER = "system:serviceaccount:framesift:prefect-worker"
PASSWORD = "admin:never-in-a-job"

pytestmark = [
    pytest.mark.xdist_group("kubernetes"),
    pytest.mark.skipif(
        not all(map(shutil.which, ("etcd", "kube-apiserver", "kubectl", "kustomize"))),
        reason="etcd, kube-apiserver, kubectl or kustomize is not installed",
    ),
]


@pytest.fixture(scope="module")
def manifests():
    built = subprocess.check_output(["kustomize", "build", DEPLOY / "kubernetes"])
    return list(yaml.safe_load_all(built))


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    (folder / "key").write_bytes(key)
    (folder / "tokens").write_text(f"admin,admin,1,system:masters\nworker,{WORKER},2\n")
    port, etcd_port = free_port(), free_port()
    clients, peers = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{free_port()}"
    etcd = f"""etcd --data-dir=etcd --unsafe-no-fsync --listen-peer-urls={peers}
        --listen-client-urls={clients} --advertise-client-urls={clients}"""
    api = f"""kube-apiserver --etcd-servers={clients} --cert-dir=. --bind-address=127.0.0.1
        --secure-port={port} --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
        --authorization-mode=RBAC --token-auth-file=tokens --service-account-issuer=test
        --service-account-key-file=key --service-account-signing-key-file=key
        --service-cluster-ip-range=10.0.0.0/24"""
    for user in ("admin", "worker"):
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": user}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / user).write_text(json.dumps(config))
    with serving(etcd.split(), etcd_port, cwd=folder), serving(api.split(), port, cwd=folder):
        yield folder


@pytest.fixture(scope="module")
def kubectl(kubeconfig, manifests):
    """A cluster with the operator's CRDs and all the manifests."""

    def run(*words, send=(), check=True):
        options = f"--kubeconfig={kubeconfig}/admin", f"--cache-dir={kubeconfig}/cache"
        done = subprocess.run(
            ["kubectl", *options, "--namespace=framesift", *words],
            input=yaml.safe_dump_all(send),
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stderr
        return done

    wait_until(lambda: run("get", "--raw=/readyz", check=False).returncode == 0)
    package = Path(find_spec("dask_kubernetes").origin).parent
    run("create", "-f", package / "operator/deployment/helm/dask-kubernetes-operator/crds")
    run("wait", "--for=condition=established", "crd", "--all")
    run("apply", "--server-side", *STRICT, "-f-", send=manifests)
    run("create", "serviceaccount", "default")  # a controller's work, and none runs here
    return run


def pod_specs(value):
    if isinstance(value, dict) and "containers" in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from pod_specs(inner)


def pod(spec):
    volumes = {volume["name"]: volume for volume in spec["volumes"]}
    volumes.setdefault("data", {"name": "data", "emptyDir": {}})  # a StatefulSet adds its claim
    spec = spec | {"volumes": list(volumes.values())}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "test"}, "spec": spec}


def test_every_pod_spec_is_admitted_as_a_restricted_pod(kubectl, manifests):
    admit = partial(kubectl, "create", "--dry-run=server", *STRICT, "-f-")
    specs = list(pod_specs(manifests))
    assert len(specs) == 7
    admit(send=map(pod, specs))
    assert all(c["resources"]["limits"]["memory"] for spec in specs for c in spec["containers"])
    for slip, complaint in [({"hostPID": True}, "PodSecurity"), ({"hostPid": 1}, "unknown field")]:
        assert complaint in admit(send=[pod(specs[0] | slip)], check=False).stderr


def test_nothing_is_exposed_and_no_secret_is_written_down(manifests):
    assert not {"Ingress", "Secret", "ClusterRole"} & {manifest["kind"] for manifest in manifests}
    text = yaml.safe_dump_all(manifests)
    assert not any(word in text for word in ("NodePort", "LoadBalancer", "hostPort"))


@pytest.mark.parametrize(
    "request_", ["get secrets", "create pods", "create jobs --namespace=default", "list nodes"]
)
def test_the_worker_has_no_rights_to_spare(kubectl, request_):
    answer = kubectl("auth", "can-i", *request_.split(), f"--as={WORKER}", check=False)
    assert answer.stdout.strip() == "no"


def test_prefects_worker_makes_a_job_that_is_admitted(kubectl, kubeconfig, manifests):
    (worker,) = (s for s in pod_specs(manifests) if s.get("serviceAccountName") == "prefect-worker")
    env = {
        entry["name"]: entry.get("value", "framesift") for entry in worker["containers"][0]["env"]
    }
    env["PYTHONPATH"] = str(Path(__file__).parents[1])
    env |= {"KUBECONFIG": str(kubeconfig / "worker"), "PREFECT_API_AUTH_STRING": PASSWORD}
    rendered = subprocess.check_output([sys.executable, __file__], env=os.environ | env, text=True)
    assert PASSWORD not in rendered
    job = json.loads(rendered)
    assert job["spec"]["template"]["metadata"]["labels"]["app"] == "flow-run"
    kubectl("create", "--dry-run=server", *STRICT, "-f-", send=[job, *map(pod, pod_specs(job))])
    assert kubectl("get", "jobs", "--output=name").stdout.count("job.batch/") == 1


async def submit_a_job():
    """With the worker's settings and rights. Print the job as it was sent."""
    from uuid import uuid4

    from prefect.client.schemas.objects import FlowRun
    from prefect_kubernetes.worker import KubernetesWorker, KubernetesWorkerJobConfiguration

    template = json.loads((DEPLOY / "kubernetes/job-template.json").read_text())
    job = await KubernetesWorkerJobConfiguration.from_template_and_values(
        template, {"image": "framesift:cpu"}, client=object()
    )
    job.prepare_for_flow_run(FlowRun(flow_id=uuid4(), name="brave-otter"))
    worker = KubernetesWorker("framesift")
    async with worker._get_configured_kubernetes_client(job) as client:
        await worker._create_job(job, client)
    print(json.dumps(job.job_manifest))


if __name__ == "__main__":
    asyncio.run(submit_a_job())
