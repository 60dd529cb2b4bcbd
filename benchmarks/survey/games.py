"""Games, puzzles, graphics and interview problems."""

import colorsys
import math
import operator
import random
from collections import Counter, deque, namedtuple
from dataclasses import dataclass, replace
from functools import cache, cmp_to_key, reduce
from itertools import pairwise, permutations, product

import numpy as np
from cases import Call, case


@case([10] * 12, [9, 1, 5, 3, 10, 7, 2, 0, 0, 8, 2, 10, 10, 4, 4, 6, 4, 7])
def bowling_score(rolls):
    score = 0
    i = 0
    for _ in range(10):
        if rolls[i] == 10:  # strike
            score += 10 + rolls[i + 1] + rolls[i + 2]
            i += 1
        elif rolls[i] + rolls[i + 1] == 10:  # spare
            score += 10 + rolls[i + 2]
            i += 2
        else:
            score += rolls[i] + rolls[i + 1]
            i += 2
    return score


@case("AS KS QS JS TS", "7H 7D 7C 2S 2H", "AD 2C 3H 4S 5D")
def poker_hand(hand):
    cards = hand.split()
    ranks = sorted("23456789TJQKA".index(rank) for rank, _ in cards)
    flush = len({suit for _, suit in cards}) == 1
    straight = ranks in (list(range(ranks[0], ranks[0] + 5)), [0, 1, 2, 3, 12])
    if straight or flush:
        return " ".join(["straight"] * straight + ["flush"] * flush)
    match sorted(Counter(ranks).values(), reverse=True):
        case [4, 1]:
            return "four of a kind"
        case [3, 2]:
            return "full house"
        case [3, *_]:
            return "three of a kind"
        case [2, 2, 1]:
            return "two pair"
        case [2, *_]:
            return "pair"
        case _:
            return "high card"


def hand_value(cards):
    total = sum(cards)
    aces = cards.count(11)
    while total > 21 and aces:
        total -= 10
        aces -= 1
    return total


@case(Call(1, 16), Call(8, 12), Call(42, 18))
def blackjack_round(seed, stand_on):
    deck = [2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 11] * 4
    random.Random(seed).shuffle(deck)
    player = [deck.pop(), deck.pop()]
    dealer = [deck.pop(), deck.pop()]
    while hand_value(player) < stand_on:
        player.append(deck.pop())
    if hand_value(player) > 21:
        return "bust"
    while hand_value(dealer) < 17:
        dealer.append(deck.pop())
    if hand_value(dealer) > 21 or hand_value(player) > hand_value(dealer):
        return "win"
    return "push" if hand_value(player) == hand_value(dealer) else "lose"


@case(Call("crane", "react"), Call("speed", "abide"), Call("llama", "label"))
def wordle_feedback(guess: str, answer: str) -> str:
    marks = ["-"] * len(guess)
    spare = Counter(a for g, a in zip(guess, answer, strict=True) if g != a)
    for i, letter in enumerate(guess):
        if letter == answer[i]:
            marks[i] = "G"
        elif spare[letter] > 0:
            marks[i] = "Y"
            spare[letter] -= 1
    return "".join(marks)


@case(["*...", "..*.", "....", ".*.."], ["..", ".*"])
def minesweeper_hints(field):
    height, width = len(field), len(field[0])

    def hint(r, c):
        if field[r][c] == "*":
            return "*"
        mines = sum(row[max(c - 1, 0) : c + 2].count("*") for row in field[max(r - 1, 0) : r + 2])
        return str(mines) if mines else " "

    return ["".join(hint(r, c) for c in range(width)) for r in range(height)]


@case([[2, 2, 4, 0], [0, 4, 0, 4], [2, 2, 2, 2], [8, 0, 0, 16]], [[0, 2], [4, 4]])
def slide_tiles_left(board):
    points = 0
    result = []
    for row in board:
        tiles = [t for t in row if t]
        merged = []
        while tiles:
            tile = tiles.pop(0)
            if tiles and tiles[0] == tile:
                tile += tiles.pop(0)
                points += tile
            merged.append(tile)
        result.append(merged + [0] * (len(row) - len(merged)))
    return result, points


@case([".......", "...X...", "..XO...", ".XOO...", "XOOX..."], ["....", "....", "O...", "XXO."])
def connect_four_winner(board):
    cells = {(r, c): v for r, row in enumerate(board) for c, v in enumerate(row) if v != "."}
    for (r, c), player in cells.items():
        for dr, dc in [(0, 1), (1, 0), (1, 1), (1, -1)]:
            if all(cells.get((r + k * dr, c + k * dc)) == player for k in range(1, 4)):
                return player
    return None


KNIGHT_JUMPS = [(1, 2), (2, 1), (2, -1), (1, -2), (-1, -2), (-2, -1), (-2, 1), (-1, 2)]


@case(Call("a1", "h8"), Call("e4", "e5"))
def knight_route(start, goal):
    queue = deque([[start]])
    seen = {start}
    while queue:
        path = queue.popleft()
        if path[-1] == goal:
            return path
        file, rank = path[-1]
        for df, dr in KNIGHT_JUMPS:
            f, r = chr(ord(file) + df), int(rank) + dr
            if "a" <= f <= "h" and 1 <= r <= 8 and (square := f"{f}{r}") not in seen:
                seen.add(square)
                queue.append([*path, square])
    return []


@case("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1", "8/5k2/3p4/8/2R5/8/4KP2/8 b")
def material_balance(fen):
    worth = {"p": 1, "n": 3, "b": 3, "r": 5, "q": 9}
    placement, turn, *_ = fen.split()
    balance = 0
    for piece in filter(str.isalpha, placement):
        value = worth.get(piece.lower(), 0)
        balance += value if piece.isupper() else -value
    return balance if turn == "w" else -balance


@case([3, 4, 5], [1, 2, 3], [7, 7, 12, 1])
def nim_move(heaps):
    total = reduce(operator.xor, heaps, 0)
    for index, size in enumerate(heaps):
        if size ^ total < size:
            return index, size - (size ^ total)
    return None


@case(Call([4, 6, 2, 1], 24), Call([3, 5, 7], 22), Call([1, 1, 1], 9))
def reach_target(numbers, target):
    """Find a left-to-right calculation that uses every number."""
    ops = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
    for first, *rest in permutations(numbers):
        for symbols in product(ops, repeat=len(rest)):
            value, text = first, str(first)
            try:
                for symbol, n in zip(symbols, rest, strict=True):
                    value = ops[symbol](value, n)
                    text = f"({text} {symbol} {n})"
            except ZeroDivisionError:
                continue
            if math.isclose(value, target):
                return text
    return None


@case(Call(2, 6), Call(4, 8))
def dice_odds(count, sides):
    ways = {0: 1}
    for _ in range(count):
        rolled = Counter()
        for total, n in ways.items():
            for face in range(1, sides + 1):
                rolled[total + face] += n
        ways = rolled
    return {total: round(n / sides**count, 5) for total, n in sorted(ways.items())}


@case(Call(5, 4, 1), Call(8, 8, 2024))
def carve_maze(width, height, seed):
    rng = random.Random(seed)
    grid = [["#"] * (2 * width + 1) for _ in range(2 * height + 1)]
    grid[1][1] = " "
    stack = [(1, 1)]
    while stack:
        x, y = stack[-1]
        options = [
            (nx, ny)
            for nx, ny in ((x + 2, y), (x - 2, y), (x, y + 2), (x, y - 2))
            if 0 < nx < 2 * width and 0 < ny < 2 * height and grid[ny][nx] == "#"
        ]
        if not options:
            stack.pop()
            continue
        nx, ny = rng.choice(options)
        grid[ny][nx] = grid[(y + ny) // 2][(x + nx) // 2] = " "
        stack.append((nx, ny))
    return "\n".join(map("".join, grid))


@case(
    Call({"kim": 1500, "lee": 1620}, [("kim", "lee", 1), ("lee", "max", 0.5)]),
    Call({}, [("a", "b", 1), ("a", "b", 1), ("b", "a", 1)], 16),
)
def update_elo(ratings, games, k=32):
    ratings = ratings.copy()
    for white, black, result in games:
        rw = ratings.setdefault(white, 1200)
        rb = ratings.setdefault(black, 1200)
        expected = 1 / (1 + 10 ** ((rb - rw) / 400))
        ratings[white] += k * (result - expected)
        ratings[black] -= k * (result - expected)
    return {name: round(rating) for name, rating in ratings.items()}


@case(["Ajax", "Bari", "Celta", "Derby"], ["red", "green", "blue", "gold", "grey"])
def league_fixtures(teams):
    teams = list(teams)
    if len(teams) % 2:
        teams.append(None)
    rounds = []
    for _ in range(len(teams) - 1):
        pairs = [(teams[i], teams[-1 - i]) for i in range(len(teams) // 2)]
        rounds.append([pair for pair in pairs if None not in pair])
        teams.insert(1, teams.pop())
    return rounds


@dataclass
class Fighter:
    name: str
    health: int
    attack: int
    armour: int = 0

    def strike(self, other, roll):
        damage = self.attack * (2 if roll == 20 else 1) if roll > 5 else 0
        other.health -= max(0, damage - other.armour)


@case(
    Call(Fighter("knight", 60, 9, 3), Fighter("troll", 80, 11), 3),
    Call(Fighter("rogue", 35, 14), Fighter("golem", 50, 7, 6), 11),
)
def duel(first, second, seed):
    rng = random.Random(seed)
    attacker, defender = replace(first), replace(second)
    for turn in range(1, 201):
        attacker.strike(defender, rng.randint(1, 20))
        if defender.health <= 0:
            return f"{attacker.name} wins on turn {turn} with {attacker.health} HP"
        attacker, defender = defender, attacker
    return "draw"


@case(Call(0, 0, 9, 4), Call(5, 7, -2, -6))
def bresenham(x0, y0, x1, y1):
    dx, dy = abs(x1 - x0), -abs(y1 - y0)
    sx = 1 if x0 < x1 else -1
    sy = 1 if y0 < y1 else -1
    error = dx + dy
    pixels = [(x0, y0)]
    while (x0, y0) != (x1, y1):
        doubled = 2 * error
        if doubled >= dy:
            error += dy
            x0 += sx
        if doubled <= dx:
            error += dx
            y0 += sy
        pixels.append((x0, y0))
    return pixels


Point = namedtuple("Point", "x y")


@case(
    Call(Point(2, 1), [Point(0, 0), Point(5, 0), Point(5, 4), Point(0, 4)]),
    Call(Point(3.5, 3.5), [Point(0, 0), Point(4, 0), Point(0, 4)]),
)
def inside_polygon(p, polygon):
    inside = False
    for a, b in pairwise(polygon + polygon[:1]):
        if (a.y > p.y) != (b.y > p.y) and p.x < a.x + (p.y - a.y) * (b.x - a.x) / (b.y - a.y):
            inside = not inside
    return inside


@case(
    Call([(0, 0), (1, 0.1), (2, -0.1), (3, 5), (4, 6), (5, 7), (6, 8.1)], 0.5),
    Call([(0, 0), (1, 1), (2, 0), (3, 1)], 2.0),
)
def simplify_track(points, tolerance):
    if len(points) < 3:
        return points
    (x1, y1), (x2, y2) = points[0], points[-1]
    length = math.dist(points[0], points[-1]) or 1
    offsets = [abs((x2 - x1) * (y1 - y) - (x1 - x) * (y2 - y1)) / length for x, y in points]
    worst = offsets.index(max(offsets))
    if offsets[worst] <= tolerance:
        return [points[0], points[-1]]
    left = simplify_track(points[: worst + 1], tolerance)
    return left[:-1] + simplify_track(points[worst:], tolerance)


@dataclass(frozen=True)
class Vec3:
    x: float
    y: float
    z: float

    def __add__(self, other):
        return Vec3(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other):
        return Vec3(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, k):
        return Vec3(self.x * k, self.y * k, self.z * k)

    def dot(self, other):
        return self.x * other.x + self.y * other.y + self.z * other.z


@case(
    Call(Vec3(0, 0, 0), Vec3(0, 0, 1), Vec3(0.5, 0, 5), 1.0),
    Call(Vec3(0, 2, 0), Vec3(1, 0, 0), Vec3(4, 0, 0), 1.5),
)
def ray_hits_sphere(origin, direction, centre, radius):
    offset = origin - centre
    a = direction.dot(direction)
    half_b = offset.dot(direction)
    discriminant = half_b**2 - a * (offset.dot(offset) - radius**2)
    if discriminant < 0:
        return None
    t = (-half_b - math.sqrt(discriminant)) / a
    return origin + direction * t if t > 0 else None


@case(Call([(0, 0), (1, 3), (4, 3), (5, 0)], 8), Call([(0, 0, 0), (2, 2, 1), (4, 0, 2)], 4))
def bezier_curve(controls, segments):
    def lerp(p, q, t):
        return tuple(a + (b - a) * t for a, b in zip(p, q, strict=True))

    def at(t):
        points = controls
        while len(points) > 1:
            points = [lerp(p, q, t) for p, q in pairwise(points)]
        return points[0]

    return [at(i / segments) for i in range(segments + 1)]


@case(Call((200, 60, 40), 5), Call((30, 144, 255), 3))
def colour_wheel(rgb, count):
    hue, lightness, saturation = colorsys.rgb_to_hls(*(c / 255 for c in rgb))
    palette = []
    for i in range(count):
        shifted = colorsys.hls_to_rgb((hue + i / count) % 1.0, lightness, saturation)
        palette.append("#{:02x}{:02x}{:02x}".format(*(round(c * 255) for c in shifted)))
    return palette


@case(np.arange(36).reshape(6, 6) * 7, np.full((4, 5), 100))
def dither(image):
    pixels = image.astype(float)
    height, width = pixels.shape
    for y in range(height):
        for x in range(width):
            new = 255 if pixels[y, x] > 127 else 0
            error = pixels[y, x] - new
            pixels[y, x] = new
            for dy, dx, share in ((0, 1, 7), (1, -1, 3), (1, 0, 5), (1, 1, 1)):
                if y + dy < height and 0 <= x + dx < width:
                    pixels[y + dy, x + dx] += error * share / 16
    return pixels.astype(np.uint8)


@case(Call([[1, 1, 1], [-1, 1, 1], [1, -1, -1]], 30), Call([[0, 0.5, 2], [2, 0, 0]], 135))
def project_vertices(vertices, degrees, distance=5):
    angle = np.radians(degrees)
    c, s = np.cos(angle), np.sin(angle)
    rotation = np.array([[c, 0, s], [0, 1, 0], [-s, 0, c]])
    turned = np.asarray(vertices) @ rotation.T
    return np.round(turned[:, :2] * distance / (turned[:, 2:] + distance), 4)


@case(Call("sunflowerseed", ["sun", "flower", "sunflower", "seed"]), Call("catsup", ["cat", "up"]))
def word_breaks(text, words):
    @cache
    def split_from(i):
        if i == len(text):
            return [[]]
        return [
            [word, *rest]
            for word in words
            if text.startswith(word, i)
            for rest in split_from(i + len(word))
        ]

    return [" ".join(parts) for parts in split_from(0)]


@case([3, 30, 34, 5, 9], [0, 0], [824, 82, 8247])
def largest_concatenation(nums):
    def compare(a, b):
        return (a + b < b + a) - (a + b > b + a)

    ordered = sorted(map(str, nums), key=cmp_to_key(compare))
    return "".join(ordered).lstrip("0") or "0"


@case([73, 74, 75, 71, 69, 72, 76, 73], [30.5, 28.0, 27.5])
def days_until_warmer(temperatures: list[float]) -> list[int]:
    answer = [0] * len(temperatures)
    waiting: list[int] = []
    for today, temperature in enumerate(temperatures):
        while waiting and temperatures[waiting[-1]] < temperature:
            day = waiting.pop()
            answer[day] = today - day
        waiting.append(today)
    return answer


@case([1, 2, 3], [3, 2, 1], [1, 5, 8, 4, 7, 6, 5, 3, 1])
def next_permutation(nums):
    i = len(nums) - 2
    while i >= 0 and nums[i] >= nums[i + 1]:
        i -= 1
    if i >= 0:
        j = len(nums) - 1
        while nums[j] <= nums[i]:
            j -= 1
        nums[i], nums[j] = nums[j], nums[i]
    nums[i + 1 :] = reversed(nums[i + 1 :])
    return nums


@case(Call(["tape", "eors", "nldi"], ["tap", "pore", "told", "side"]), Call(["ab", "cd"], ["bad"]))
def boggle(board, words):
    cells = list(product(range(len(board)), range(len(board[0]))))

    def traces(word, path):
        if not word:
            yield path
            return
        for r, c in cells:
            if board[r][c] != word[0] or (r, c) in path:
                continue
            if not path or max(abs(r - path[-1][0]), abs(c - path[-1][1])) == 1:
                yield from traces(word[1:], (*path, (r, c)))

    return [word for word in words if any(traces(word, ()))]


@case(Call("RRDDLU", [(2, 0), (2, 2)], 5), Call("RRRRR", [(1, 0)], 4))
def play_snake(moves, food, size):
    steps = {"U": (0, -1), "D": (0, 1), "L": (-1, 0), "R": (1, 0)}
    snake = deque([(0, 0)])
    food = set(food)
    for move in moves:
        dx, dy = steps[move]
        head = (snake[0][0] + dx, snake[0][1] + dy)
        if head in food:
            food.remove(head)
        else:
            snake.pop()
        if head in snake or not (0 <= head[0] < size and 0 <= head[1] < size):
            return {"alive": False, "length": len(snake) + 1}
        snake.appendleft(head)
    return {"alive": True, "length": len(snake)}
