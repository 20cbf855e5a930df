# From the top of the checkout: docker build -f examples/Dockerfile -t ukrun .
FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
COPY . /source
RUN make -C /source deb BUILD=/build

FROM debian:12-slim
COPY --from=build /build/deb/*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/*.deb ca-certificates python3 \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/*
RUN useradd --uid 10000 --create-home runner
USER 10000
WORKDIR /home/runner
CMD ["ukctl", "doctor"]
