FROM node:22.20.0-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
# The library leaves `stripe` to its users, and the shop is one.
RUN npm run build && mv node_modules/stripe /tmp && npm prune --omit=dev --ignore-scripts && mv /tmp/stripe node_modules

FROM node:22.20.0-bookworm-slim
# The Temporal SDK checks TLS against the system's certificates.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node /data
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
ENV NODE_ENV=production DATA_DIR=/data
USER node
CMD ["node", "dist/api.js"]
