// scripts/lint runs this from the repository's root, which the patterns start at.
import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error', 'no-eval': 'error' } },
  { files: ['tests/**'], languageOptions: { globals: globals.node } },
  {
    files: ['analyzer/outputs/page/web/**', 'tests/browser/**'],
    languageOptions: { globals: globals.browser },
  },
  {
    files: ['analyzer/outputs/page/web/**'],
    rules: {
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
          property,
          message: 'Names from the program must stay text; use dom.js.',
        })),
      ],
    },
  },
];
