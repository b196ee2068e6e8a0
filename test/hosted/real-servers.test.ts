import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { ERAS, textOf } from "../support/clients.js";
import { ROOT, sharedSandbox } from "../support/sandbox.js";

const entry = (name, ...args) => ({
  command: "node",
  args: [join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

describe("the reference servers", () => {
  const box = sharedSandbox();
  let gateway;
  beforeAll(async () => {
    const repositories = { api: box.repo("api"), web: box.repo("web") };
    box.git(box.path("web"), "worktree", "add", box.path("web-tree"));
    gateway = await box.serve({
      repositories,
      mcpServers: { all: entry("everything"), files: entry("filesystem", "${repo.path}") },
    });
  });

  describe.each(ERAS)("from a %s client", (era) => {
    test("each filesystem server sees only its own checkout", async () => {
      const client = await gateway.connect(era);
      const read = (repo, folder) =>
        client.call("files__read_text_file", { repo, path: box.path(folder, "README.md") });
      expect(textOf(await read("api", "api"))).toBe("# api\n");
      expect(textOf(await read(box.path("web-tree"), "web-tree"))).toBe("# web\n");
      for (const [repo, other] of [
        ["api", "web"],
        ["web", "api"],
        [box.path("web-tree"), "web"],
      ]) {
        expect(await read(repo, other)).toMatchObject({
          isError: true,
          content: expect.arrayContaining([{ type: "text", text: expect.stringContaining("Access denied") }]),
        });
      }
    });

    test("everything's tools, content kinds, progress and roots work", async () => {
      const client = await gateway.connect(era, { repo: "api" });
      expect(await client.text("all__echo", { message: "hi" })).toBe("Echo: hi");
      expect(await client.toolNames()).toEqual(expect.arrayContaining(["all__get-sum", "files__write_file"]));
      expect((await client.call("all__get-tiny-image")).content).toContainEqual(
        expect.objectContaining({ type: "image", mimeType: "image/png" }),
      );
      expect(
        (await client.call("all__get-structured-content", { location: "Chicago" })).structuredContent,
      ).toHaveProperty("temperature");
      expect(await client.text("all__get-roots-list")).toContain(`file://${box.path("api")}`);
      const progress = [];
      await client.text(
        "all__trigger-long-running-operation",
        { duration: 0.3, steps: 3 },
        { onprogress: (update) => progress.push(update.progress) },
      );
      expect(progress.slice(0, 2)).toEqual([1, 2]);
      expect((await gateway.status()).warnings).toEqual([]);
    });

    test("everything's prompts, resources, completion and sampling work", async () => {
      const sampling = () => ({ role: "assistant", model: "m", content: { type: "text", text: "sampled words" } });
      const { sdk, text } = await gateway.connect(era, { repo: "api", answers: { sampling } });
      expect(await text("all__trigger-sampling-request", { prompt: "go" })).toContain("sampled words");
      expect(
        (await sdk.getPrompt({ name: "all__args-prompt", arguments: { city: "Oslo" } })).messages[0].content.text,
      ).toContain("Oslo");
      const ref = { type: "ref/prompt", name: "all__completable-prompt" };
      expect((await sdk.complete({ ref, argument: { name: "department", value: "E" } })).completion.values).toEqual([
        "Engineering",
      ]);
      const [{ uri }] = (await sdk.listResources()).resources;
      expect((await sdk.readResource({ uri })).contents[0].uri).toBe(uri);
      expect((await sdk.readResource({ uri: "demo://resource/dynamic/blob/1" })).contents[0].blob).toEqual(
        expect.any(String),
      );
    });
  });
});
