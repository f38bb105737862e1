#!/usr/bin/env python3
"""Write a memory vault for benchmarks. The same arguments give the same bytes.

  make_vault.py OUT --records 10000
  make_vault.py OUT --corpus corpus.jsonl

A record is a raw entry and its distilled event. About 70% are Chinese, 4% are corrections and 1% tombstones.
OUT/needles.jsonl lists 20 planted facts, with a query for each.

With --corpus, each line {"id", "text", "day"?, "group"?} becomes an event headed by its id. The dates start in
2020, so that recency adds nothing to a score.
"""

import argparse
import hashlib
import itertools
import json
import os
import random
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

Row = dict[str, Any]

CHINESE = (
    "缓存 索引 部署 回滚 迁移 数据库 接口 超时 重试 日志 权限 配置 编译 依赖 版本 测试 覆盖 性能 内存 线程 队列 "
    "订单 支付 库存 用户 登录 会话 网关 证书 域名 备份 恢复 监控 告警 阈值 风控 报表 口径 字段 分页 排序 搜索 "
    "上传 下载 压缩 编码 时区 并发 事务 租约 心跳 镜像 容器 集群 节点 分支 合并 评审 发布 灰度 限流 熔断 降级"
)
ENGLISH = (
    "cache index deploy rollback migration database endpoint timeout retry log permission config build "
    "dependency version test coverage latency memory thread queue order payment stock user login session "
    "gateway certificate backup restore monitor alert threshold report field paging search upload encoding "
    "timezone lease image cluster"
)
CHINESE_VERBS = ["修复", "调整", "确认", "新增", "移除", "排查", "优化", "重构", "记录", "核对"]
ENGLISH_VERBS = ["Fixed", "Tuned", "Confirmed", "Added", "Removed", "Traced", "Reworked", "Checked"]
PROJECTS = ["alpha", "beta", "gamma", "delta", "omega", "shop-api", "ledger", "mobile", "infra", "docs-site"]
INVENTED_WORDS = 4000
NEEDLES = 20


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]


def noon(day: date) -> float:
    return datetime(day.year, day.month, day.day, 12, tzinfo=UTC).timestamp()


def put(path: Path, text: str, modified: float = noon(date(2020, 1, 1))) -> None:
    """Files get a time in the past, since recall reads one that was saved a moment ago afresh."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    os.utime(path, (modified, modified))


class Prose:
    """Sentences over a Zipf-shaped vocabulary: real words first, then a long invented tail."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        han = sorted(set(CHINESE) - {" "})
        self.chinese = CHINESE.split() + [rng.choice(han) + rng.choice(han) for _ in range(INVENTED_WORDS)]
        self.english = ENGLISH.split() + [self.invent() for _ in range(INVENTED_WORDS)]
        weights = list(itertools.accumulate(1 / (rank + 8) for rank in range(2 * INVENTED_WORDS)))
        self.weights = {True: weights[: len(self.chinese)], False: weights[: len(self.english)]}

    def invent(self) -> str:
        return "".join(self.rng.choice("bdfgklmnprstv") + self.rng.choice("aeiou") for _ in range(3))

    def words(self, chinese: bool, count: int) -> str:
        pool, gap = (self.chinese, "") if chinese else (self.english, " ")
        return gap.join(self.rng.choices(pool, cum_weights=self.weights[chinese], k=count))

    def verb(self, chinese: bool) -> str:
        return self.rng.choice(CHINESE_VERBS) if chinese else self.rng.choice(ENGLISH_VERBS) + " "

    def title(self, chinese: bool) -> str:
        return self.verb(chinese) + self.words(chinese, 4)

    def sentence(self, chinese: bool) -> str:
        verb, between = self.verb(chinese), self.rng.randint
        if chinese:
            return f"{verb}{self.words(True, between(4, 7))}，{self.words(True, between(3, 6))}。"
        return f"{verb}{self.words(False, between(7, 12))}."

    def text(self, chinese: bool, sentences: int) -> str:
        return ("" if chinese else " ").join(self.sentence(chinese) for _ in range(sentences))


def write_notes(out: Path, prose: Prose) -> None:
    """The profile, the rules and the projects, whose size does not depend on the number of records."""
    profile = "# 用户画像\n\n"
    for heading in ("角色", "技能", "习惯", "禁忌"):
        profile += f"## {heading}\n\n" + "".join(f"- {prose.text(True, 1)}\n" for _ in range(4)) + "\n"
    put(out / "memory/user_profile.md", profile)

    rules, core = "# 经验规则\n", []
    for number in range(1, 61):
        if number % 12 == 1:
            rules += f"\n## 分组{number // 12 + 1}\n\n"
        count = prose.rng.choice([0, 0, 1, 1, 2, 3, 5, 9])
        star, chinese = "⭐ " if prose.rng.random() < 0.2 else "", number % 4 > 0
        rule = f"{number}. ⏱×{count} {star}{prose.text(chinese, 1)} **Why:** {prose.text(chinese, 1)}"
        rules += rule + "\n"
        if star or count >= 2:
            core.append(rule)
    put(out / "memory/rules.md", rules)
    put(out / "memory/rules-core.md", "# 核心规则\n\n" + "\n\n".join(core) + "\n")

    for name in PROJECTS:
        sections = "".join(f"## {prose.title(True)}\n\n{prose.text(True, 3)}\n\n" for _ in range(12))
        folder = out / "projects" / name
        put(folder / f"{name}.md", f"# {name}\n\n{sections}")
        put(folder / f"{name}-toolmap.md", f"# {name} toolmap\n\n## build\n\n{prose.text(False, 2)}\n")


def needle(number: int, chinese: bool) -> tuple[str, str]:
    """A fact that only one record holds, and the query for it."""
    code, port = f"zq{number:05d}", 20000 + number
    if chinese:
        return f"工单 {code} 的端口是 {port}。", f"上次工单 {code} 的端口"
    return f" Ticket {code} uses port {port}.", f"which port did ticket {code} use"


def write_records(out: Path, records: int, seed: int = 1, today: date | None = None, per_day: int = 10) -> None:
    rng = random.Random(seed)
    prose, days = Prose(rng), -(-records // per_day)
    write_notes(out, prose)
    planted = set(rng.sample(range(records), min(NEEDLES, records)))
    replaceable: list[str] = []
    needles: list[Row] = []
    months: dict[str, str] = defaultdict(str)
    for index in range(days):
        day = (today or date.today()) - timedelta(days=days - 1 - index)
        raw, events = f"# {day} raw\n\n", f"# {day}\n\n"
        for number in range(index * per_day, min(records, (index + 1) * per_day)):
            chinese = rng.random() < 0.7
            title, body = prose.title(chinese), prose.text(chinese, rng.randint(2, 5))
            if number in planted:
                fact, query = needle(number, chinese)
                body += fact
                needles.append({"query": query, "file": f"memory/events/{day}.md", "title": title})
            roll = rng.random() if replaceable and number not in planted else 1
            kind = "tombstone" if roll < 0.01 else "correction" if roll < 0.05 else "fact"
            identity = f"{rng.getrandbits(128):032x}"
            meta = {
                "id": identity,
                "ts": noon(day) + number % per_day + 0.5,
                "type": kind,
                "source": f"session-{index:05d}",
                "session_id": None,
                "supersedes": None if kind == "fact" else rng.choice(replaceable),
                "body_sha256": hashlib.sha256(body.encode()).hexdigest(),
            }
            if number not in planted:
                replaceable.append(identity)
            comment = json.dumps(meta, ensure_ascii=False, sort_keys=True)
            raw += f"## {title}\n<!-- dsh-entry: {comment} -->\n{body}\n\n"
            events += f"## {title}\n\n**内容：** {body}\n**核验：** {prose.text(chinese, 1)}\n\n"
            if number % per_day == 0:
                months[f"{day:%Y-%m}"] += f"## {day:%m-%d} {title}\n"
        put(out / f"memory/events/{day}.raw.md", raw, noon(day))
        put(out / f"memory/events/{day}.md", events, noon(day) + 60)
    for month, lines in months.items():
        put(out / f"memory/index/{month}.md", f"# {month}\n\n{lines}")
    put(out / "needles.jsonl", "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in needles))


def write_corpus(out: Path, documents: list[Row]) -> None:
    """Unless every document has a `day`, they are dealt out eight a day, in the order of their ids' hashes."""
    if not all("day" in document for document in documents):
        shuffled = sorted(documents, key=lambda document: hashlib.sha256(document["id"].encode()).digest())
        documents = [document | {"day": index // 8} for index, document in enumerate(shuffled)]
    files: dict[date, str] = defaultdict(str)
    for document in documents:
        files[date(2020, 1, 1) + timedelta(days=document["day"])] += f"## {document['id']}\n\n{document['text']}\n\n"
    for day, events in files.items():
        put(out / f"memory/events/{day}.md", f"# {day}\n\n{events}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="a new or empty folder")
    parser.add_argument("--records", type=int, default=1000)
    parser.add_argument("--per-day", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--today", type=date.fromisoformat, help="the last day, as YYYY-MM-DD")
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--group", help="only the documents of this group")
    args = parser.parse_args()
    if args.out.exists() and (not args.out.is_dir() or any(args.out.iterdir())):
        parser.error(f"{args.out} is not an empty folder")
    if args.records < 1 or args.per_day < 1:
        parser.error("--records and --per-day must be at least 1")
    if args.corpus:
        write_corpus(args.out, [row for row in read_rows(args.corpus) if args.group in (None, row.get("group"))])
    else:
        write_records(args.out, args.records, args.seed, args.today, args.per_day)


if __name__ == "__main__":
    main()
