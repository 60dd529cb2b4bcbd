"""Everyday algorithms. They are model-written, in the style of tutorials and exercises."""

import bisect
import copy
import heapq
import math
import sys
from collections import Counter, defaultdict, deque
from itertools import accumulate, combinations, permutations, product

from cases import Call, case

NUMBERS = [5, 2, 9, 1, 5, 6]
GRAPH = {"a": ["b", "c"], "b": ["d"], "c": ["d"], "d": []}
WEIGHTED = {0: {1: 4, 2: 1}, 1: {3: 1}, 2: {1: 2, 3: 5}, 3: {}}
MAZE = ["..#", "#..", "..."]


@case(NUMBERS, [])
def quicksort(xs):
    if len(xs) <= 1:
        return xs
    pivot, *rest = xs
    return (
        quicksort([x for x in rest if x < pivot])
        + [pivot]
        + quicksort([x for x in rest if x >= pivot])
    )


@case(NUMBERS)
def merge_sort(xs):
    if len(xs) < 2:
        return xs
    left, right, out = merge_sort(xs[: len(xs) // 2]), merge_sort(xs[len(xs) // 2 :]), []
    while left and right:
        out.append((left if left[0] <= right[0] else right).pop(0))
    return out + left + right


@case(NUMBERS)
def bubble_sort(xs):
    for end in reversed(range(len(xs))):
        for i in range(end):
            if xs[i] > xs[i + 1]:
                xs[i], xs[i + 1] = xs[i + 1], xs[i]


@case([170, 45, 75, 802])
def radix_sort(xs):
    for shift in range(0, 16, 4):
        buckets = [[] for _ in range(16)]
        for x in xs:
            buckets[x >> shift & 15].append(x)
        xs = sum(buckets, [])  # noqa: RUF017
    return xs


@case(Call([1, 3, 5], 3), Call([1, 3, 5], 4))
def binary_search(xs, target):
    low, high = 0, len(xs) - 1
    while low <= high:
        mid = (low + high) // 2
        if xs[mid] == target:
            return mid
        low, high = (mid + 1, high) if xs[mid] < target else (low, mid - 1)


@case(Call(NUMBERS, 11))
def two_sum(xs, target):
    seen = {}
    for i, x in enumerate(xs):
        if target - x in seen:
            return [seen[target - x], i]
        seen[x] = i
    return []


@case([-2, 1, -3, 4, -1, 2])
def max_subarray(xs):
    best = current = -sys.maxsize - 1
    for x in xs:
        current = max(x, current + x)
        best = max(best, current)
    return best


@case(NUMBERS)
def longest_increasing(xs):
    tails = []
    for x in xs:
        at = bisect.bisect_left(tails, x)
        tails[at : at + 1] = [x]
    return len(tails)


@case(Call([(2, 3), (3, 4), (4, 8)], 6))
def knapsack(items, capacity):
    best = [0] * (capacity + 1)
    for weight, value in items:
        for c in range(capacity, weight - 1, -1):
            best[c] = max(best[c], best[c - weight] + value)
    return best[-1]


@case(Call([1, 5, 10], 27), Call([2], 3))
def coin_change(coins, amount):
    table = [0] + [float("inf")] * amount
    for total in range(1, amount + 1):
        table[total] = min((table[total - c] + 1 for c in coins if c <= total), default=math.inf)
    return table[amount] if table[amount] != math.inf else -1


@case(Call("ABCBDAB", "BDCABA"))
def common_subsequence(a, b, memo=None):
    memo = {} if memo is None else memo
    if not a or not b:
        return ""
    if (a, b) not in memo:
        if a[0] == b[0]:
            memo[a, b] = a[0] + common_subsequence(a[1:], b[1:], memo)
        else:
            memo[a, b] = max(
                common_subsequence(a[1:], b, memo), common_subsequence(a, b[1:], memo), key=len
            )
    return memo[a, b]


@case(4, 6)
def queens(n, placed=()):
    if len(placed) == n:
        return 1
    row = len(placed)
    safe = (
        c for c in range(n) if all(c != p and abs(c - p) != row - r for r, p in enumerate(placed))
    )
    return sum(queens(n, (*placed, c)) for c in safe)


@case(5)
def queens_with_sets(n):
    columns, rising, falling, count = set(), set(), set(), 0

    def place(row):
        nonlocal count
        count += row == n
        for col in range(n if row < n else 0):
            if col in columns or row + col in rising or row - col in falling:
                continue
            columns.add(col), rising.add(row + col), falling.add(row - col)
            place(row + 1)
            columns.remove(col), rising.remove(row + col), falling.remove(row - col)

    place(0)
    return count


@case([[1, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
def sudoku(board):
    for r, c in product(range(4), repeat=2):
        if board[r][c] == 0:
            box = {board[r // 2 * 2 + i][c // 2 * 2 + j] for i in (0, 1) for j in (0, 1)}
            for digit in sorted(set(range(1, 5)) - set(board[r]) - {row[c] for row in board} - box):
                board[r][c] = digit
                if sudoku(board):
                    return True
            board[r][c] = 0
            return False
    return True


@case(3)
def hanoi(n, source="A", spare="B", target="C"):
    return (
        [
            *hanoi(n - 1, source, target, spare),
            (source, target),
            *hanoi(n - 1, spare, source, target),
        ]
        if n
        else []
    )


@case([1, 2, 3])
def power_set(xs):
    return [list(c) for r in range(len(xs) + 1) for c in combinations(xs, r)]


@case([(0, 0), (1, 5), (4, 1), (3, 3)])
def shortest_tour(cities):
    def length(order):
        return sum(math.dist(a, b) for a, b in zip(order, order[1:] + order[:1], strict=True))

    return min(map(length, permutations(cities)))


@case("a", "c")
def breadth_first(start):
    order, queue, seen = [], deque([start]), {start}
    while queue:
        order.append(node := queue.popleft())
        for neighbour in GRAPH[node]:
            if neighbour not in seen:
                seen.add(neighbour)
                queue.append(neighbour)
    return order


@case(Call("a", "d"))
def all_paths(start, goal, path=None):
    path = (path or []) + [start]
    return [path] if start == goal else [p for n in GRAPH[start] for p in all_paths(n, goal, path)]


@case(GRAPH)
def topological(graph):
    incoming = Counter(n for targets in graph.values() for n in targets)
    ready, order = [n for n in graph if not incoming[n]], []
    while ready:
        order.append(ready.pop())
        for n in graph[order[-1]]:
            incoming[n] -= 1
            if incoming[n] == 0:
                ready.append(n)
    return order


@case(0, 2)
def dijkstra(source):
    distance = dict.fromkeys(WEIGHTED, math.inf)
    distance[source], heap = 0, [(0, source)]
    while heap:
        d, node = heapq.heappop(heap)
        for other, weight in WEIGHTED[node].items():
            if d + weight < distance[other]:
                distance[other] = d + weight
                heapq.heappush(heap, (d + weight, other))
    return distance


@case((2, 2), (0, 2))
def a_star(goal):
    frontier, came_from = [(0, (0, 0))], {(0, 0): None}
    while frontier:
        _, (r, c) = heapq.heappop(frontier)
        for step in ((r + 1, c), (r - 1, c), (r, c + 1), (r, c - 1)):
            if (
                0 <= min(step)
                and max(step) < 3
                and MAZE[step[0]][step[1]] != "#"
                and step not in came_from
            ):
                came_from[step] = r, c
                heapq.heappush(frontier, (abs(goal[0] - step[0]) + abs(goal[1] - step[1]), step))
    path = []
    while goal in came_from:
        path.append(goal)
        goal = came_from[goal]
    return path[::-1]


@case([[0, 3, 99], [99, 0, 1], [2, 99, 0]])
def floyd_warshall(matrix):
    d = copy.deepcopy(matrix)
    for k, i, j in product(range(len(d)), repeat=3):
        d[i][j] = min(d[i][j], d[i][k] + d[k][j])
    return d


@case([(1, 0, 1), (4, 1, 2), (2, 0, 2)])
def kruskal(edges):
    parent = {}

    def find(x):
        while parent.setdefault(x, x) != x:
            parent[x] = x = parent[parent[x]]
        return x

    total = 0
    for weight, a, b in sorted(edges):
        if find(a) != find(b):
            parent[find(a)] = find(b)
            total += weight
    return total


@case([[1, 1, 0], [0, 0, 1], [1, 0, 1]])
def islands(grid):
    def sink(r, c):
        if not (0 <= r < len(grid) and 0 <= c < len(grid[0]) and grid[r][c]):
            return 0
        grid[r][c] = 0
        list(map(sink, (r + 1, r - 1, r, r), (c, c, c + 1, c - 1)))
        return 1

    return sum(sink(r, c) for r in range(len(grid)) for c in range(len(grid[0])))


@case({(0, 1), (1, 1), (2, 1)})
def life(cells):
    near = Counter(
        (x + dx, y + dy) for x, y in cells for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy
    )
    return {cell for cell, n in near.items() if n == 3 or (n == 2 and cell in cells)}


@case([[1, 2, 3], [4, 5, 6]])
def spiral(m):
    return m and [*m[0], *spiral([list(row) for row in zip(*m[1:], strict=True)][::-1])]


@case([(1, 3), (8, 10), (2, 6)])
def merge_intervals(intervals):
    merged = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return merged


@case([0, 2, 0, 3, 1, 2])
def trapped_water(heights):
    left, right = accumulate(heights, max), list(accumulate(reversed(heights), max))[::-1]
    return sum(min(a, b) - h for a, b, h in zip(left, right, heights, strict=True))


@case([(0, 0), (2, 0), (1, 1), (2, 2), (0, 2)])
def convex_hull(points):
    def half(points):
        hull = []
        for p in points:
            while len(hull) > 1 and (hull[-1][0] - hull[-2][0]) * (p[1] - hull[-2][1]) <= (
                hull[-1][1] - hull[-2][1]
            ) * (p[0] - hull[-2][0]):
                hull.pop()
            hull.append(p)
        return hull[:-1]

    return half(sorted(points)) + half(sorted(points, reverse=True))


@case([1, [2, [3, 4]], 5])
def flatten(nested):
    out = []
    for item in nested:
        out.extend(flatten(item) if isinstance(item, list) else [item])
    return out


@case({"a": 1, "b": {"c": 2.5, "d": {"e": None}}})
def flatten_keys(tree, prefix=""):
    flat = {}
    for key, value in tree.items():
        flat.update(
            flatten_keys(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {prefix + key: value}
        )
    return flat


@case(["car", "cat", "do"])
def trie(words):
    root = {}
    for word in words:
        node = root
        for letter in word:
            node = node.setdefault(letter, {})
        node["$"] = True
    return root


@case("abracadabra")
def huffman(text):
    heap = [[count, [letter, ""]] for letter, count in Counter(text).items()]
    heapq.heapify(heap)
    while len(heap) > 1:
        low, high = heapq.heappop(heap), heapq.heappop(heap)
        for bit, group in (("0", low), ("1", high)):
            for pair in group[1:]:
                pair[1] = bit + pair[1]
        heapq.heappush(heap, [low[0] + high[0], *low[1:], *high[1:]])
    return dict(heap[0][1:])


@case([{"name": "x", "dept": "a", "pay": 10}, {"name": "y", "dept": "a", "pay": 15.5}])
def pay_by_department(staff):
    totals = defaultdict(float)
    for person in staff:
        totals[person["dept"]] += person["pay"]
    return dict(totals)


@case(NUMBERS)
def unique_in_order(xs):
    return list(dict.fromkeys(xs))


@case(Call(NUMBERS, 2))
def top_k(xs, k):
    return heapq.nlargest(k, xs), Counter(xs).most_common(1)[0][0]


@case(Call(7, 3))
def josephus(n, k):
    circle = deque(range(1, n + 1))
    while len(circle) > 1:
        circle.rotate(1 - k)
        circle.popleft()
    return circle[0]


@case("XX OO    ")
def minimax(board, player="X"):
    for a, b, c in [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 4, 8), (2, 4, 6)]:
        if board[a] == board[b] == board[c] != " ":
            return 1 if board[a] == "X" else -1
    moves = [board[:i] + player + board[i + 1 :] for i, cell in enumerate(board) if cell == " "]
    choose = max if player == "X" else min
    return choose((minimax(move, "O" if player == "X" else "X") for move in moves), default=0)


@case(("+", 1, ("*", 2, ("-", 7, 4))))
def evaluate(expression):
    match expression:
        case ("+", a, b):
            return evaluate(a) + evaluate(b)
        case ("*", a, b):
            return evaluate(a) * evaluate(b)
        case (_, a, b):
            return evaluate(a) - evaluate(b)
    return expression


@case({"kind": "circle", "radius": 2}, {"kind": "square", "side": 3})
def area_of(shape):
    match shape:
        case {"kind": "circle", "radius": r}:
            return math.pi * r * r
        case {"side": side}:
            return side * side


@case(Call([1.0, 1.5, 8.0, 9.0], [0.0, 5.0]))
def k_means(points, centres):
    for _ in range(5):
        groups = [[] for _ in centres]
        for p in points:
            groups[min(range(len(centres)), key=lambda i: abs(p - centres[i]))].append(p)
        centres = [sum(g) / len(g) for g in groups if g]
    return centres


@case(20)
def bit_sieve(n):
    flags = bytearray([1]) * n
    for i in range(2, n):
        for j in range(2 * i, n, i):
            flags[j] = 0
    return sum(flags[2:])
