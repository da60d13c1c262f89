# buildah build --tag leasehold:0.1.0 .    See docs/install.md.

# Any image of Debian 12.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /source
COPY scripts/packages/build.txt packages.txt
RUN apt-get update \
  && xargs --arg-file=packages.txt apt-get install -y --no-install-recommends dpkg-dev
COPY . .
RUN cmake --preset release -DLEASEHOLD_TESTS=OFF \
  && cmake --build build/release --parallel "$(nproc)" --target leasehold-programs
# The programs, and the packages of the libraries that they load.
WORKDIR /result
RUN install -D --strip -t bin /source/build/release/leasehold-server /source/build/release/leasehold \
  && ln -s leasehold-server bin/memcached \
  && install -D /dev/null debian/control \
  && dpkg-shlibdeps bin/leasehold-server bin/leasehold \
  && sed -n 's/^shlibs:Depends=//p' debian/substvars >libraries

FROM ${BASE}
COPY --from=build /result/libraries /tmp/libraries
RUN apt-get update \
  && apt-get satisfy -y --no-install-recommends ca-certificates "$(cat /tmp/libraries)" \
  && apt-get clean \
  && rm -r /tmp/libraries /var/lib/apt/lists/* \
  && useradd --uid 11211 --user-group --home-dir /nonexistent --shell /usr/sbin/nologin leasehold
COPY --from=build /result/bin /usr/local/bin
# By number, so that Kubernetes can tell that it is not root.
USER 11211:11211
EXPOSE 11211
# Under this name the server listens on every address unless it is given -l.
ENTRYPOINT ["memcached"]
