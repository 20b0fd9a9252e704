from greenlet import greenlet


def count() -> None:
    for number in range(1000):
        main.switch(number)


main, other = greenlet.getcurrent(), greenlet(count)
while not other.dead:
    other.switch()
