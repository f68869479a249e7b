const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function start(watcher) {
  await exports.deactivate();
  const command = workspace.getConfiguration("ruleengine").get("command");
  client = new LanguageClient(
    "ruleengine",
    { command, args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "rules" })),
      synchronize: { fileEvents: watcher },
    },
  );
  await client.start().catch(() => {
    window.showErrorMessage(
      "The rules server did not start. Install ruleengine with its lsp extra, or set ruleengine.command.",
    );
  });
}

exports.activate = (context) => {
  const watcher = workspace.createFileSystemWatcher("**/*.{rules,csv,tsv,xlsx,ods,parquet,json,jsonl,yaml}");
  const settings = workspace.onDidChangeConfiguration((change) => {
    if (change.affectsConfiguration("ruleengine.command")) start(watcher);
  });
  context.subscriptions.push(watcher, settings);
  return start(watcher);
};

exports.deactivate = () => (client?.isRunning() ? client.stop() : undefined);
