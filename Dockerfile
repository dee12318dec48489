# GO_IMAGE may be any image with Go. BASE_IMAGE must be Debian 12, whose PostgreSQL reads existing volumes.
ARG GO_IMAGE=golang:1.26-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS packages
COPY deploy/image/packages deploy/image/install /tmp/
RUN /tmp/install && rm /tmp/install /tmp/packages

FROM packages AS loaders
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends dosfstools mtools
COPY scripts/fetch-loaders deploy/image/make-esp /tmp/
RUN /tmp/fetch-loaders /loaders && /tmp/make-esp /loaders

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /unironic ./cmd/unironic

FROM packages
COPY --from=loaders /loaders /
COPY deploy/image/entrypoint deploy/image/healthcheck deploy/compose/make-secrets /usr/lib/unironic/
# Docker gives capabilities to root alone. With this the entrypoint passes them on for TFTP and proxy DHCP.
RUN cp /usr/bin/setpriv /usr/lib/unironic/ && setcap cap_net_bind_service,cap_net_raw=p /usr/lib/unironic/setpriv
COPY LICENSE /usr/share/doc/unironic/
COPY --from=build /unironic /usr/bin/unironic
# The commands of metal3's ironic-image. The binary acts by the name it is called by.
RUN for name in runironic runhttpd runlogwatch.sh rundnsmasq runironic-exporter runironic-networking \
      rundatabase-upgrade runonline-data-migrations ironic-readiness ironic-liveness; do \
      ln -s /usr/bin/unironic /bin/$name || exit; \
    done
ARG VERSION=dev
LABEL org.opencontainers.image.title=unironic org.opencontainers.image.version=${VERSION}
# Makes the volume the default --data-dir, under docker exec too.
ENV XDG_DATA_HOME=/var/lib
USER 997:994
VOLUME /var/lib/unironic
EXPOSE 6385 6180
HEALTHCHECK --interval=10s --timeout=10s --start-period=2m CMD ["/usr/lib/unironic/healthcheck"]
ENTRYPOINT ["/usr/lib/unironic/entrypoint"]
CMD ["serve"]
