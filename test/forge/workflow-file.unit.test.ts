import { expect, test } from "vitest";
import { mayDeploy } from "../../workers/tools/forge/builds/workflow-file.js";

const PULL = { event: "pull_request", ref: "cents" };
const MAIN = { event: "push", ref: "main" };
const ON_MAIN = "github.ref == 'refs/heads/main'";
const judge = (job, { run = PULL, nameInRun = "later", ...top } = {}) =>
  mayDeploy({ nameInRun }, run, [{ on: "push", ...top, jobs: { later: { needs: "unit", ...job } } }]);

test.each([
  [{ steps: [{ uses: "actions/checkout@v4" }, { run: "cargo build --release" }] }],
  [{}, { run: MAIN, nameInRun: "later (20, linux)" }],
  [{ name: "Node ${{ matrix.node }}" }, { nameInRun: "Node ${{ matrix.node }}" }],
  [{ permissions: { contents: "read" } }, { permissions: "write-all" }],
  [{ environment: "live", needs: undefined }],
  [{ environment: "live", if: ON_MAIN }],
  [{ environment: "live", if: "${{ !cancelled() && github.event_name == 'push' }}" }],
])("a skipped job cannot deploy: %j %j", (job, rest = undefined) => expect(judge(job, rest)).toBe(false));

test.each([
  [{ environment: "live" }],
  [{ uses: "./.github/workflows/ship.yml" }],
  [{ steps: [{ run: "./ship", env: { KEY: "${{ secrets.KEY }}" } }] }],
  [{ steps: [{ run: "./deploy.sh" }] }],
  [{ "runs-on": ["self-hosted"] }],
  [{}, { env: { KEY: "${{ secrets.KEY }}" } }],
  [{}, { permissions: { "id-token": "write" } }],
  [{}, { nameInRun: "later on" }],
  [{ environment: "live", if: ON_MAIN }, { run: MAIN }],
  [{ environment: "live", if: ON_MAIN }, { on: { pull_request: { types: ["closed"] } } }],
  [{ environment: "live", if: `${ON_MAIN} && success() || inputs.preview` }],
  [{ environment: "live", if: `!(success() && ${ON_MAIN} && success())` }],
  [{ environment: "live", if: `\${{ success() }} && ${ON_MAIN}` }],
])("a skipped job may deploy: %j %j", (job, rest = undefined) => expect(judge(job, rest)).toBe(true));
