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
RUN go build -trimpath -o /out/kastellan . && mkdir /out/data

# librdkafka is linked in, and needs glibc.
FROM gcr.io/distroless/base-debian12:nonroot
COPY --from=build /out/kastellan /usr/local/bin/kastellan
COPY --from=build --chown=65532:65532 /out/data /var/lib/kastellan
USER 65532:65532
VOLUME /var/lib/kastellan
EXPOSE 8080
ENTRYPOINT ["kastellan"]
CMD ["serve", "--config", "/etc/kastellan/kastellan.yaml"]
