FROM node:20-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm run build && npm pack --ignore-scripts

FROM node:20-bookworm-slim
COPY --from=build /source/ng-gym-*.tgz /tmp/
RUN npm install --global /tmp/ng-gym-*.tgz && rm /tmp/ng-gym-*.tgz
USER node
WORKDIR /work
ENTRYPOINT ["ng"]
CMD ["--help"]
