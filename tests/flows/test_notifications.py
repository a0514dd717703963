import os
import sys
from threading import Event

import pytest
from botocore.session import get_session
from command import free_port, serving

from framesift.errors import BadValueError, ServiceError
from framesift.flows.notifications import queue, webhook


def test_an_upload_rings_through_a_queue_once(monkeypatch):
    port, rung = free_port(), Event()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    with serving([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port], port):
        s3, sqs = map(get_session().create_client, ("s3", "sqs"))
        url = sqs.create_queue(QueueName="arrivals")["QueueUrl"]

        def attribute(name):
            return sqs.get_queue_attributes(QueueUrl=url, AttributeNames=[name])["Attributes"][name]

        s3.create_bucket(Bucket="cameras")
        target = {"QueueArn": attribute("QueueArn"), "Events": ["s3:ObjectCreated:*"]}
        s3.put_bucket_notification_configuration(
            Bucket="cameras", NotificationConfiguration={"QueueConfigurations": [target]}
        )
        receive = queue(url, rung)
        rung.clear()  # S3 sends a test message first
        s3.put_object(Bucket="cameras", Key="clip.mp4", Body=b"x")
        receive()
        assert rung.is_set()
        assert attribute("ApproximateNumberOfMessages") == "0"
        assert attribute("ApproximateNumberOfMessagesNotVisible") == "0"
        with pytest.raises(ServiceError, match="cannot be read") as refusal:
            queue(f"{url}-misspelt", rung)
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in str(refusal.value)


@pytest.mark.parametrize(
    ("listen", "place"), [(webhook, "hook"), (webhook, "99999"), (queue, "https://a:b@127.0.0.1/q")]
)
def test_a_wrong_address_is_refused(listen, place):
    with pytest.raises(BadValueError, match="must"):
        listen(place, Event())
