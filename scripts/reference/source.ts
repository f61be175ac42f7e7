import ts from 'typescript';
import { commentOn } from './comment';

/** A value as the compiler sees it. Its properties lead to their comments, through any import or spread. */
export class Declared {
  private constructor(
    private readonly checker: ts.TypeChecker,
    private readonly symbol: ts.Symbol,
  ) {}

  /** A module, whose properties are its exports. */
  static module(path: string): Declared {
    const program = ts.createProgram([path], {
      target: ts.ScriptTarget.ES2022,
      module: ts.ModuleKind.Node16,
      lib: ['lib.es2023.d.ts'],
      types: [],
      strict: true,
    });
    const [checker, file] = [program.getTypeChecker(), program.getSourceFile(path)];
    const symbol = file && checker.getSymbolAtLocation(file);
    if (!symbol) throw new Error(`${path} is not a module`);
    return new Declared(checker, symbol);
  }

  at(name: string): Declared {
    const property = this.checker.getTypeOfSymbol(this.symbol).getProperty(name);
    if (!property) throw new Error(`the type of ${this.symbol.name} has no property ${name}`);
    return new Declared(this.checker, property);
  }

  get comment(): string {
    return commentOn(this.symbol.declarations?.[0]);
  }
}
