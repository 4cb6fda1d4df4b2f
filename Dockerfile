FROM node:20-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm run build && npm pack --ignore-scripts

FROM node:20-bookworm-slim
# For sandboxes. docs/sandboxes.md has the flags that they need of docker run.
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap g++ python3 python3-pip \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/ng-gym-*.tgz /tmp/
RUN npm install --global /tmp/ng-gym-*.tgz && rm /tmp/ng-gym-*.tgz
USER node
WORKDIR /work
ENTRYPOINT ["ng"]
CMD ["--help"]
