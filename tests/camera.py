"""A live camera on loopback: MPEG-TS over HTTP, in real time, with a new scene every few frames."""

import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import av
from footage import HEIGHT, WIDTH, picture

FPS = 20


def broadcast(file, number_now, is_over):
    with av.open(file, "w", "mpegts", container_options={"flush_packets": "1"}) as output:
        stream = output.add_stream("libx264", FPS, {"g": "10", "tune": "zerolatency"})
        stream.width, stream.height = WIDTH, HEIGHT
        first = number = number_now()
        while not is_over():
            frame = av.VideoFrame.from_ndarray(picture(number, number // 2), "rgb24")
            frame.pts, frame.time_base = number - first, Fraction(1, FPS)
            output.mux(stream.encode(frame))
            number += 1
            while number_now() < number:
                time.sleep(0.01)


class Camera(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.started, self.viewers = time.monotonic(), []

    def number_now(self):
        return int((time.monotonic() - self.started) * FPS)

    def cut(self):
        for viewer in self.viewers:
            viewer.set()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.viewers.append(cut := Event())
        self.send_response(200)
        self.end_headers()
        with suppress(OSError, av.FFmpegError):
            broadcast(self.wfile, self.server.number_now, cut.is_set)

    def log_message(self, *_):
        pass


@contextmanager
def live_camera():
    with Camera() as camera:
        Thread(target=camera.serve_forever, daemon=True).start()
        try:
            yield camera
        finally:
            camera.cut()
            camera.shutdown()
