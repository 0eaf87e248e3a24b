# From the root of the source tree:
#   docker build -f examples/deploy/Dockerfile -t proctor .
#   docker run --init -p 2358:2358 -v jobs:/var/lib/proctor -v "$PWD/tokens:/run/secrets/tokens:ro" proctor
#
# Both stages must use the same Debian release, because the package depends on its Python and libraries.
FROM gcc:16-trixie AS build
COPY . /source
WORKDIR /source
RUN rm -rf build build-* && mv "$(scripts/deb)" /proctor.deb

FROM debian:trixie-slim
RUN --mount=from=build,source=/proctor.deb,target=/proctor.deb \
    apt-get update \
    && apt-get install -y --no-install-recommends /proctor.deb python3-pytest ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 10001 -m 700 /var/lib/proctor
USER 10001
EXPOSE 2358
ENV PROCTOR_STORE=/var/lib/proctor/jobs.sqlite
ENTRYPOINT ["proctor"]
CMD ["serve", "--listen", "0.0.0.0:2358", "--token-file", "/run/secrets/tokens"]
