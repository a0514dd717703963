# From the repository's root:
#   docker build -f deploy/Dockerfile -t framesift:cpu .
#   docker build -f deploy/Dockerfile -t framesift:cuda --build-arg VARIANT=cuda .
ARG VARIANT=cpu

FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/venv/bin:$PATH HF_HOME=/opt/weights HF_HUB_DISABLE_TELEMETRY=1

FROM base AS tools
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/venv

FROM tools AS torch-cpu
RUN pip install --index-url https://download.pytorch.org/whl/cpu torch torchvision

# PyPI's torch brings its own CUDA libraries. The driver comes from the host.
FROM tools AS torch-cuda
RUN pip install torch torchvision

FROM torch-${VARIANT} AS build
COPY . .
RUN pip install '.[kubernetes]'
ARG EMBEDDERS="resnet18 mobilenet dinov2"
RUN python -c 'import sys; \
from framesift.models.embedder import load_embedder; \
from framesift.models.names import timm_name; \
[load_embedder(timm_name(name)) for name in sys.argv[1:]]' $EMBEDDERS
ARG DETECTORS="facebook/detr-resnet-50"
RUN python -c 'import sys; \
from framesift.models.detectors.loading import load_detector; \
[load_detector(name) for name in sys.argv[1:]]' $DETECTORS \
    && chmod -R a+rX /opt/weights

FROM base
RUN useradd --uid 10001 framesift \
    && install -d -o framesift -g framesift /data /data/store /data/exports /data/prefect
COPY --from=build /opt /opt
COPY prefect.yaml /opt/framesift/
# The root file system may be read-only, so all that is written goes under /tmp.
ENV HF_HUB_OFFLINE=1 \
    HOME=/tmp \
    PREFECT_HOME=/tmp/prefect \
    PREFECT_UI_STATIC_DIRECTORY=/tmp/prefect-ui \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    DO_NOT_TRACK=1 \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
CMD ["framesift", "--help"]
