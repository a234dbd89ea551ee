"""Work on a Dask cluster and records in S3, each against real servers on loopback."""

import threading
import time

import pytest
from polars.testing import assert_frame_equal

from jobs import run, table
from tapmine.simulate import Scenario, simulate


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    job = simulate(tmp_path, Scenario(cards=800, days=12, layout="taps", text_ids=True)).job
    local = run(job, "workspace=local", until=None)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        victim, killed = cluster.workers[0].process.process, []

        def kill_when_busy():
            deadline = time.monotonic() + 120
            while not killed and time.monotonic() < deadline:
                is_under_way = list(tmp_path.glob("out/parts/source-*"))
                worker = cluster.scheduler.workers.get(cluster.workers[0].worker_address)
                if is_under_way and worker and worker.processing:
                    killed.append(victim.pid)
                    victim._process.kill()
                time.sleep(0.001)

        threading.Thread(target=kill_when_busy, daemon=True).start()
        remote = run(job, f"resources.scheduler={cluster.scheduler_address}", until=None)
    assert killed
    for name in ("ledger", "rides", "features", "leads", "changes", "groups"):
        assert_frame_equal(table(remote, name), table(local, name), check_exact=True)


@pytest.mark.parametrize(
    ("ending", "pattern"),
    [("parquet", "/*.parquet"), ("csv", "/**/*.csv"), ("csv", ""), ("csv", "/")],
)
def test_records_in_s3_give_the_local_results(tmp_path, monkeypatch, ending, pattern):
    moto = pytest.importorskip("moto.server")
    s3fs = pytest.importorskip("s3fs")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    job = simulate(tmp_path, Scenario(cards=300, days=3, format=ending)).job
    name = f"fares-{len(pattern)}"  # The mock's buckets outlive its server.
    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        bucket = s3fs.S3FileSystem(key="test-key", secret="test-secret", endpoint_url=endpoint)
        bucket.mkdir(name)
        for path in (tmp_path / "records").iterdir():
            bucket.pipe(f"{name}/daily/{path.name}", path.read_bytes())
        bucket.pipe(f"{name}/daily/_temporary/half.{ending}", b"PAR1")
        overrides = (
            f"records.path=s3://{name}/daily{pattern}",
            f"records.storage_options={{endpoint_url: '{endpoint}', region: us-east-1, "
            "aws_access_key_id: test-key, aws_secret_access_key: test-secret}",
        )
        remote = run(job, *overrides)
        bucket.rm(f"{name}/daily/{path.name}")
        assert not run(job, *overrides).summary.steps[0].why
    finally:
        server.stop()
    assert_frame_equal(table(remote, "features"), table(run(job, "workspace=local"), "features"))
    assert "test-secret" not in "".join(p.read_text() for p in tmp_path.glob("out/**/*.json"))
