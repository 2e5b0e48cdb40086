# From the repository's root: docker build -f deploy/Dockerfile -t taxond:0.2.0 .
FROM python:3.14.8-slim AS base

FROM base AS build
WORKDIR /src
COPY LICENSE README.md pyproject.toml ./
COPY core core
COPY daemon daemon
RUN python -m venv /opt/taxond && /opt/taxond/bin/pip install --no-cache-dir .

FROM base
COPY --from=build /opt/taxond /opt/taxond
RUN useradd --uid 10001 --user-group --no-create-home taxond \
    && install --directory --owner taxond --group taxond /var/cache/taxond
# Numba's kernels are tied to the CPU model, so they are compiled where they run and not in the build.
ENV PATH=/opt/taxond/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/taxond \
    TAXOND_HTTP=0.0.0.0:8080
VOLUME /var/cache/taxond
# A number, so that Kubernetes can tell it is not root.
USER 10001:10001
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=10s --start-period=90s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080, timeout=8); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["taxond"]
CMD ["run"]
