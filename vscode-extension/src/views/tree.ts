// A tree whose rows know how to fetch their children, so that only what is opened costs anything.

import * as vscode from "vscode";

import { messageOf, registerCommand } from "../messages";

export const PAGE = 100;

export interface Row extends vscode.TreeItem {
  children?: () => Row[] | Promise<Row[]>;
  isOpen?: boolean;
  /** On a "Show more" row: the rows that take its place. */
  more?: () => Promise<Row[]>;
}

export function icon(name: string, colour?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, colour ? new vscode.ThemeColor(colour) : undefined);
}

export function moreRow(description: string, more: () => Promise<Row[]>): Row {
  return { label: "Show more", description, iconPath: icon("ellipsis"), more };
}

/** Shows a view, and leaves the focus in the editor. */
export function reveal(name: string): void {
  void vscode.commands.executeCommand(`backslice.${name}.focus`, { preserveFocus: true });
}

export class Tree implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<Row | undefined>();
  private readonly fetched = new WeakMap<Row, Row[]>();
  private readonly parents = new WeakMap<Row, Row>();
  private readonly subscriptions: vscode.Disposable[];

  readonly onDidChangeTreeData = this.changed.event;

  constructor(
    private readonly name: string,
    private readonly roots: () => Row[],
  ) {
    this.subscriptions = [
      vscode.window.createTreeView(`backslice.${name}`, { treeDataProvider: this }),
      registerCommand(`${name}.more`, (row: Row) => this.showMore(row)),
    ];
  }

  refresh(): void {
    this.changed.fire(undefined);
  }

  getTreeItem(row: Row): vscode.TreeItem {
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const more = { command: `backslice.${this.name}.more`, title: "Show More", arguments: [row] };
    return {
      ...row,
      command: row.more ? more : row.command,
      collapsibleState: row.children ? (row.isOpen ? Expanded : Collapsed) : None,
    };
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    if (!parent) {
      return this.roots();
    }
    try {
      return this.adopt(parent, this.fetched.get(parent) ?? (await parent.children?.()) ?? []);
    } catch (error) {
      return [{ label: messageOf(error), iconPath: icon("warning") }];
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private adopt(parent: Row, rows: Row[]): Row[] {
    this.fetched.set(parent, rows);
    rows.forEach((row) => this.parents.set(row, parent));
    return rows;
  }

  private async showMore(row: Row): Promise<void> {
    const parent = this.parents.get(row);
    const further = await row.more?.();
    const rows = parent && this.fetched.get(parent);
    if (parent && further && rows?.includes(row)) {
      this.adopt(parent, [...rows.filter((each) => each !== row), ...further]);
      this.changed.fire(parent);
    }
  }
}
