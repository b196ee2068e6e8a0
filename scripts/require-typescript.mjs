// npm builds a git dependency in a nested install, which inherits --global and so leaves out the dev dependencies.
// Installing them from here is no cure: by now the nested install has put a link to its temporary clone in the place
// of the folder that the outer one is still filling.
try {
  import.meta.resolve("typescript/package.json");
} catch {
  console.error(
    'repomux cannot be built, since TypeScript is not installed. In a checkout, run "npm ci" first.\n' +
      'npm cannot build a git URL under --global. Run: npm install --global "$(npm pack --silent URL)"',
  );
  process.exit(1);
}
