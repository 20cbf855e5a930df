#!/usr/bin/env node
const { execFileSync } = require("child_process");
const { version } = require("./package.json");

console.log(version, execFileSync("tr", ["a-z", "A-Z"], { input: process.argv[2] }).toString());
