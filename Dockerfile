FROM node:22-bookworm-slim AS bundle
WORKDIR /src/web/browser
COPY web/browser/package.json web/browser/package-lock.json ./
RUN npm ci --no-audit --no-fund
COPY web/browser/ ./
RUN npm run build

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=bundle /src/web/static/bundle web/static/bundle
ARG VERSION=""
RUN go build -trimpath -ldflags "-X main.version=$VERSION" -o /out/kastellan . && mkdir -m 700 /out/data

# librdkafka is linked in, and needs glibc.
FROM gcr.io/distroless/base-debian12:nonroot
COPY --from=build /out/kastellan /usr/local/bin/kastellan
COPY --from=build --chown=65532:65532 /out/data /var/lib/kastellan
COPY examples/docker/image.yaml /etc/kastellan/kastellan.yaml
USER 65532:65532
VOLUME /var/lib/kastellan
EXPOSE 8080
# The start period leaves time for a large database's migrations.
HEALTHCHECK --interval=15s --timeout=10s --start-period=2m CMD ["kastellan", "health", "--config", "/etc/kastellan/kastellan.yaml"]
ENTRYPOINT ["kastellan"]
CMD ["serve", "--config", "/etc/kastellan/kastellan.yaml"]
