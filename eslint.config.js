const js = require('@eslint/js');
const globals = require('globals');
const ts = require('typescript-eslint');

const forbidImports = (...folders) => ({
  'no-restricted-imports': ['error', { patterns: folders.flatMap((folder) => [`**/${folder}`, `**/${folder}/**`]) }],
});

module.exports = ts.config(
  { ignores: ['dist'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['**/*.ts'],
    ignores: ['test/**'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      '@typescript-eslint/switch-exhaustiveness-check': 'error',
    },
  },
  { files: ['components/**'], rules: forbidImports('config', 'automation', 'lab', 'bench', 'reference') },
  { files: ['index.ts', 'config/**'], rules: forbidImports('automation', 'lab', 'bench', 'reference') },
  {
    files: ['automation/**'],
    rules: {
      'no-restricted-imports': ['error', { patterns: [{ regex: '/(lab\\b|reference/|components/(?!inspection$))' }] }],
    },
  },
  {
    files: ['test/**/*.ts'],
    extends: [ts.configs.recommended],
    languageOptions: { globals: globals.jest },
    rules: { '@typescript-eslint/no-explicit-any': 'off' },
  },
);
