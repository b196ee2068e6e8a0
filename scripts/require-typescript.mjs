// npm builds a git dependency in a nested install, which inherits --global and so leaves out the dev dependencies.
try {
  import.meta.resolve("typescript/package.json");
} catch {
  console.error(
    'repomux cannot be built, since TypeScript is not installed. In a checkout, run "npm ci" first.\n' +
      'npm cannot build a git URL under --global. Run "npm pack URL", then "npm install --global ./repomux-*.tgz".',
  );
  process.exit(1);
}
