total = 0.0
for _ in range(int(input())):
    name, quantity, price = input().split()
    cost = int(quantity) * float(price)
    total += cost
    print(f"{name} x{quantity}: {cost:.2f}")
if total >= 50:
    print(f"Discount: {total / 10:.2f}")
    total -= total / 10
print(f"Total: {total:.2f}")
