"""Counts the games of four moves, and plays random games in algebraic notation."""

import random

import chess


def count(board: chess.Board, depth: int) -> int:
    if depth == 1:
        return board.legal_moves.count()
    total = 0
    for move in board.legal_moves:
        board.push(move)
        total += count(board, depth - 1)
        board.pop()
    return total


print(count(chess.Board(), 4))
generator = random.Random(1)
for _ in range(40):
    board = chess.Board()
    while not board.is_game_over():
        print(board.san_and_push(generator.choice(list(board.legal_moves))))
