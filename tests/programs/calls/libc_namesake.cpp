// Has a function with the name of an old one in libc.
__attribute__((noipa)) float step(float value)
{
    return value * value + 1;
}

int main()
{
    return step(step(1)) != 5;
}
