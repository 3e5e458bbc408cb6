# One image for the server, the workers and the scheduler. Build it from the project's root:
#   docker build --file deploy/Dockerfile --tag tutee .
FROM python:3.14-slim-bookworm AS build
WORKDIR /source
COPY constraints.txt .
RUN pip install --no-cache-dir --constraint constraints.txt uv
COPY . .
ARG EXTRAS
RUN sh deploy/install.sh /opt/tutee

FROM python:3.14-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends swi-prolog-nox \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 --gid 0 --no-create-home --home-dir /nonexistent tutee \
    && install --directory --owner tutee --mode 770 /var/lib/tutee
COPY --from=build /opt/tutee /opt/tutee
ENV PATH=/opt/tutee/bin:$PATH \
    TUTEE_HOME=/var/lib/tutee \
    TUTEE_ENCODER_DIR=/opt/tutee/encoders \
    MPLCONFIGDIR=/var/lib/tutee/cache/matplotlib \
    HF_HUB_OFFLINE=1 \
    MALLOC_ARENA_MAX=2
USER 10001
VOLUME /var/lib/tutee
EXPOSE 9090
HEALTHCHECK --interval=30s --timeout=15s --start-period=60s CMD ["tutee", "health"]
ENTRYPOINT ["tutee"]
CMD ["up", "--host", "0.0.0.0"]
