import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["tests/**", "benchmarks/**"], languageOptions: { globals: globals.node } },
  {
    files: ["tools/export/html/*", "tests/export/readers/html.test.js"],
    languageOptions: { globals: globals.browser },
  },
  {
    files: ["tools/export/html/*"],
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names from a trace must stay text.",
        })),
      ],
    },
  },
];
