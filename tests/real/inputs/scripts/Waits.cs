// Says that it runs, and waits for its input to end.
class Waits
{
    static void Main()
    {
        System.Console.WriteLine("running");
        System.Console.ReadLine();
    }
}
