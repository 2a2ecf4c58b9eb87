const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("dagjudge").get("path");
  const fileEvents = workspace.createFileSystemWatcher("**/*.{dag,py,toml}");
  client = new LanguageClient(
    "dagjudge",
    { command, args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "dag" })),
      synchronize: { fileEvents },
    },
  );
  return client.start();
};

exports.deactivate = () => client?.stop();
