FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /image/usr/local/bin/ ./cmd/halite \
    && install -D -t /image/usr/share/doc/halite -m 644 LICENSE \
    && packaging/notices >/image/usr/share/doc/halite/THIRD-PARTY-NOTICES \
    && install -D -t /image/etc/ssl/certs -m 644 /etc/ssl/certs/ca-certificates.crt \
    && install -d -m 1777 /image/tmp \
    && mkdir /empty

FROM scratch
COPY --from=build /image/ /
COPY --from=build --chown=65532:65532 /empty /data
USER 65532:65532
# Beyond loopback the server starts only with a user or --no-auth: see docs/install.md.
ENV HALITE_DATA=/data HALITE_LISTEN=:4242
VOLUME /data
EXPOSE 4242
ENTRYPOINT ["/usr/local/bin/halite"]
CMD ["serve"]
