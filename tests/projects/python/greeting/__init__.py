def main():
    print("hello from", __file__)
