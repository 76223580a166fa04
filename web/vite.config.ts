import { defineConfig } from "vite";

export default defineConfig({
  build: { outDir: "../src/levada/server/bundle", emptyOutDir: true, assetsInlineLimit: 0, license: true },
});
