FROM python:3.11-slim

ENV EVALHUB_HOME=/data PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore

# The libraries come first, so that a change to the code reuses their layer.
COPY pyproject.toml requirements.lock /source/
RUN pip install uv && cd /source \
    && uv pip install --system --no-cache --compile-bytecode --requirements pyproject.toml --constraints requirements.lock

COPY . /source
RUN uv pip install --system --no-cache --compile-bytecode --no-deps /source \
    && useradd --uid 10001 --create-home evalhub \
    && install --directory --owner evalhub --group evalhub --mode 700 /data

USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["evalhub", "serve", "--host", "0.0.0.0"]
